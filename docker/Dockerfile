# From the root of a checkout, after `cargo build --release --locked`. BASE is Debian or Ubuntu, with a C library no older
# than that build's. For the CUDA image it is one with NVRTC, as compose.yaml shows.
ARG BASE=debian:trixie-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl \
 && rm -r /var/lib/apt/lists/* \
 && useradd --uid 7420 --create-home --home-dir /var/lib/proofhouse --shell /usr/sbin/nologin proofhouse
COPY target/release/proofhouse /usr/local/bin/

USER 7420
WORKDIR /var/lib/proofhouse
VOLUME /var/lib/proofhouse
EXPOSE 7420
# It asks its own container and sends no secret, so it need not know the certificate.
HEALTHCHECK --start-period=1m CMD curl --fail --silent --insecure https://127.0.0.1:7420/readyz
ENTRYPOINT ["proofhouse"]
CMD ["serve", "--config", "proofhouse.toml", "--listen", "0.0.0.0:7420", "--data-dir", "data"]
