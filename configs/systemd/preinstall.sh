#!/bin/sh
# The package's files belong to this group, so it must exist before they are unpacked.
set -e
getent group lagwatch >/dev/null || groupadd --system lagwatch
getent passwd lagwatch >/dev/null ||
	useradd --system --gid lagwatch --home-dir /var/lib/lagwatch --no-create-home --shell /usr/sbin/nologin lagwatch
