# hack/build-image makes the same /app without Docker. Change the two together.
FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY server server
RUN npx tsc && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
ENV NODE_ENV=production
# A number, so that the kubelet can check runAsNonRoot. It owns no file, and the process writes none.
USER 65532:65532
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
