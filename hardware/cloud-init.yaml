#cloud-config
# Takes a fresh Ubuntu 24.04 machine with an NVIDIA GPU to a finished report. See README.md beside this file.

package_update: true
packages: [build-essential, git, libvulkan1, python3-venv, rustup, ubuntu-drivers-common]

write_files:
  - path: /etc/default/proofhouse-report
    content: |
      # Set these two: the git URL of Proofhouse, and what this machine costs.
      REPOSITORY=
      PRICE_PER_HOUR=

  - path: /usr/local/sbin/proofhouse-report
    permissions: "0755"
    content: |
      #!/usr/bin/env bash
      set -euo pipefail
      source /etc/default/proofhouse-report
      : "${REPOSITORY:?set it in /etc/default/proofhouse-report}"
      export HOME=/root
      source=/opt/proofhouse
      reports=/var/lib/proofhouse-report

      # Most GPU images come with a driver.
      if ! nvidia-smi; then
        ubuntu-drivers install --gpgpu
        modprobe nvidia
        modprobe nvidia_uvm
      fi

      [ -d $source ] || git clone "$REPOSITORY" $source
      cd $source
      rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
      rustup toolchain install "$rust" --profile minimal --no-self-update
      rustup run "$rust" cargo build --release --locked --features aws-lc

      # Proofhouse takes the newest NVRTC that suits the GPU and its driver: 12 for a V100, or for a driver before 580.
      python3 -m venv target/venv
      target/venv/bin/pip install 'nvidia-cuda-nvrtc==13.3.*' 'nvidia-cuda-nvrtc-cu12==12.9.*'
      LD_LIBRARY_PATH=$(find "$PWD/target/venv" -name 'libnvrtc.so.*' -printf '%h\n' | paste --serial --delimiters :)
      export LD_LIBRARY_PATH

      mkdir -p $reports
      cd $reports
      $source/target/release/proofhouse doctor | tee doctor.txt
      $source/target/release/proofhouse gpu-check | tee gpu-check.txt
      $source/target/release/proofhouse bench ${PRICE_PER_HOUR:+--price-per-hour "$PRICE_PER_HOUR"} | tee bench.txt

runcmd:
  - [/usr/local/sbin/proofhouse-report]
