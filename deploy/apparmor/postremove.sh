#!/bin/sh
set -e
if [ "$1" = remove ] && [ -e /etc/apparmor.d/patchbay ]; then
  apparmor_parser --remove /etc/apparmor.d/patchbay 2>/dev/null || true # it may never have been loaded
  rm /etc/apparmor.d/patchbay
fi
