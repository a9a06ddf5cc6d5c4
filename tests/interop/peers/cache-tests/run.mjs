// node run.mjs SERVER_PORT CACHE_URL
//
// Runs the suite's server and its client, and prints each case's result as JSON. The package's own server
// script would listen on every address.

import { once } from 'node:events'
import http from 'node:http'

import { getResults, runTests } from './target/http-cache-tests/client/runner.mjs'
import config from './target/http-cache-tests/server/handle-config.mjs'
import state from './target/http-cache-tests/server/handle-state.mjs'
import test from './target/http-cache-tests/server/handle-test.mjs'
import suites from './target/http-cache-tests/tests/index.mjs'
import fetch from './target/node-fetch/lib/index.js'

const [serverPort, cacheUrl] = process.argv.slice(2)
const handlers = { config, state, test }
console.log = console.error // for the suite's own remarks

const server = http.createServer((request, response) => {
  const [, handler, ...segments] = request.url.split('?')[0].split('/')
  if (Object.hasOwn(handlers, handler)) handlers[handler](segments, request, response)
  else response.writeHead(404).end()
})
server.keepAliveTimeout = 0
await once(server.listen(Number(serverPort), '127.0.0.1'), 'listening')

// Asked for each request, also after a redirect.
function agent (url) {
  if (url.host !== new URL(cacheUrl).host) throw new Error(`${url.host} is not the cache`)
  return new http.Agent()
}

const lastStatuses = {}
async function notingFetch (url, options) {
  const response = await fetch(url, { ...options, agent })
  lastStatuses[new fetch.Headers(options?.headers).get('test-id')] = response.status
  return response
}

await runTests(suites, notingFetch, false, cacheUrl, 50)

const results = getResults()
const cases = suites.flatMap(suite => suite.tests).filter(({ id }) => id in results).map(each => [each.id, {
  kind: each.kind ?? 'required',
  status: lastStatuses[each.id] ?? null,
  failure: results[each.id] === true ? null : results[each.id].join(': ')
}])
process.stdout.write(JSON.stringify(Object.fromEntries(cases)), () => process.exit())
