#!/bin/sh
# A new install is not started, since it has yet to be told where Kafka is. An
# upgrade restarts a daemon that is running.
set -e
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart lagwatch.service || true
fi
