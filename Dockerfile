# One image for the coordinator, the watchdog and gateways. docs/compose.md describes it.
ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
# No dependency needs its install script, and Muster's own would build before the source is here.
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY tsconfig.json tsconfig.build.json ./
COPY scripts scripts
COPY libs libs
COPY apps apps
RUN node scripts/build.js
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund
COPY LICENSE ./
COPY proto proto
COPY schemas schemas
COPY examples examples
# A checkout made under a strict umask has files that only their owner can read.
RUN chmod -R a+rX package.json LICENSE dist proto schemas examples

FROM ${NODE_IMAGE}
WORKDIR /opt/muster
# Root owns the code, so that no agent can change it. What changes least comes first.
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/package.json /src/LICENSE ./
COPY --from=build /src/proto proto
COPY --from=build /src/schemas schemas
COPY --from=build /src/examples examples
COPY --from=build /src/dist/libs dist/libs
COPY --from=build /src/dist/apps dist/apps
# A fresh volume takes its owner from the folder that it is mounted on.
RUN ln -s /opt/muster/dist/apps/cli/src/main.js /usr/local/bin/muster \
  && mkdir -p /var/lib/muster/blobs \
  && chown 1000:1000 /var/lib/muster/blobs
ENV NODE_ENV=production \
  HOME=/tmp \
  MUSTER_HOST=0.0.0.0 \
  MUSTER_BLOB_STORE=/var/lib/muster/blobs
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 7070 7071 7072
ENTRYPOINT ["muster"]
CMD ["--help"]
