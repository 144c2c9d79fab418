#!/bin/sh
# Installs the profile only where AppArmor is new enough to read it. An older one needs none, and would fail on it at boot.
set -e
if [ "$1" = configure ] && [ -e /etc/apparmor.d/abi/4.0 ]; then
  cp /usr/share/patchbay/apparmor-profile /etc/apparmor.d/patchbay
  apparmor_parser --replace --write-cache /etc/apparmor.d/patchbay ||
    echo "patchbay: its AppArmor profile could not be loaded now; it will be at the next boot." >&2
fi
