#!/usr/bin/env bash
# Installs hardening.conf for sshd, and takes it out again if sshd rejects it.
set -euo pipefail

installed=/etc/ssh/sshd_config.d/10-hardening.conf
if [[ $DRY_RUN != false ]]; then
  echo "Would write to $installed:"
  cat hardening.conf
  exit
fi

sudo -n install -m 644 hardening.conf "$installed"
if ! sudo -n sshd -t; then
  sudo -n rm "$installed"
  exit 1
fi
sudo -n systemctl reload ssh
echo "Password logins are off."
