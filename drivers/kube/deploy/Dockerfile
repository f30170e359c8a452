# From the root of the repository:
#   docker build -f drivers/kube/deploy/Dockerfile -t longshore .
FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package longshore

FROM debian:trixie-slim
COPY --from=build /source/target/release/longshore /usr/local/bin/
COPY LICENSE /usr/share/doc/longshore/
USER 65532:65532
EXPOSE 9080
ENTRYPOINT ["longshore"]
CMD ["serve", "--listen=:9080"]
