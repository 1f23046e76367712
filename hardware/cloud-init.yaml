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

      # NVRTC must be no newer than the driver, and CUDA 13 came with driver 580.
      driver=$(cut -d . -f 1 /sys/module/nvidia/version)
      if [ "$driver" -ge 580 ]; then nvrtc='nvidia-cuda-nvrtc==13.0.*'; else nvrtc=nvidia-cuda-nvrtc-cu12; fi
      python3 -m venv target/venv
      target/venv/bin/pip install "$nvrtc"
      LD_LIBRARY_PATH=$(find "$PWD/target/venv" -name 'libnvrtc.so.*' -printf '%h' -quit)
      export LD_LIBRARY_PATH

      mkdir -p $reports
      cd $reports
      $source/target/release/proofhouse doctor | tee doctor.txt
      $source/target/release/proofhouse bench ${PRICE_PER_HOUR:+--price-per-hour "$PRICE_PER_HOUR"} | tee bench.txt
      $source/target/release/proofhouse gpu-check | tee gpu-check.txt

runcmd:
  - [/usr/local/sbin/proofhouse-report]
