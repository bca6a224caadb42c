# Any image with Node.js 20.19 or later, npm and a shell.
ARG BASE_IMAGE=docker.io/library/node:22.23.5-bookworm-slim@sha256:be979e5523c76fa4d5ca4ebd3099078f220aa47ec39c48ad5b5df9314debd6eb

FROM ${BASE_IMAGE} AS sources
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .

# The Manager simulator and the helpers of docker-compose.yml.
FROM sources AS dev
ENV HOST=0.0.0.0 PORT=5080
USER 65532:65532
ENTRYPOINT ["node", "--import", "tsx"]
CMD ["dev/manager/main.ts"]

FROM sources AS build
RUN npm run build

FROM ${BASE_IMAGE} AS production
WORKDIR /app
COPY package.json LICENSE ./
COPY --from=build /app/dist dist
ENV NODE_ENV=production HOST=::
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080
# The flags keep the heap small. The chart and docker-compose.yml use this command.
ENTRYPOINT ["node", "--heap-growing-percent=50", "--max-semi-space-size=4", "/app/dist/main.js"]
CMD ["run"]
