#!/bin/sh
# On removal, and not on an upgrade, dpkg passes "remove" and rpm passes 0. The
# user and /var/lib/lagwatch stay, since the record of lost data is there.
set -e
if { [ "$1" = remove ] || [ "$1" = 0 ]; } && [ -d /run/systemd/system ]; then
	systemctl disable --now lagwatch.service || true
fi
