// The first card: everything that is wrong, gravest first.

const FAILING_SHARE = 0.05;
const CERTIFICATE_WARNING_DAYS = 14;

const isUsable = (server) => server.health === "up" || server.health === "in_doubt";
const isFailing = ({ recent }) => recent?.failures > 0 && recent.failures >= FAILING_SHARE * recent.requests;
const isRefusing = (breaker) => severityOf(breaker) >= SEVERITY.warn;
const isFull = ({ bulkhead }) => bulkhead != null && bulkhead.active >= bulkhead.limit;

function healthCounts(servers) {
  const counts = new Map();
  for (const { health } of servers) counts.set(health, (counts.get(health) ?? 0) + 1);
  return worstFirst([...counts], ([health]) => severityOf(health));
}

function serviceTone({ servers }) {
  if (!servers.some(isUsable)) return "bad";
  return servers.some((server) => severityOf(server.health) >= SEVERITY.warn) ? "warn" : "good";
}

function certificateTone({ days_left: days, expires }, now) {
  if (Date.parse(expires) <= now) return "bad";
  return days < CERTIFICATE_WARNING_DAYS ? "warn" : "good";
}

function expiry(certificate, now) {
  if (certificateTone(certificate, now) === "bad") return "expired";
  return certificate.days_left < 1 ? "expires within a day"
    : `expires in ${counted(Math.floor(certificate.days_left), "day")}`;
}

// By the gateway's clock, since the browser's may be off.
const nowOf = (status) => Date.parse(status.started) + 1000 * status.uptime_seconds;

function* routeProblems(route) {
  const { name, breaker, recent, arms } = route;
  const complaints = [
    isRefusing(breaker) && `breaker ${spaced(breaker)}`,
    ...arms.map((arm) => isRefusing(arm.breaker) && `breaker of arm ${arm.name} ${spaced(arm.breaker)}`),
    isFailing(route) && `${percent(recent.failures, recent.requests)} of requests fail`,
    isFull(route) && "bulkhead full",
  ].filter(Boolean);
  const isSevere = isRefusing(breaker) || (isFailing(route) && 2 * recent.failures >= recent.requests);
  const text = complaints.join(", ");
  if (text) yield { tone: isSevere ? "bad" : "warn", kind: "Route", name, text };
}

function* serviceProblems(service) {
  const { name, servers } = service;
  const tone = serviceTone(service);
  if (tone === "good") return;
  const out = healthCounts(servers).filter(([health]) => health !== "up")
    .map(([health, count]) => `${whole(count)} of ${counted(servers.length, "server")} ${spaced(health)}`);
  const text = out.join(", ") || "no servers";
  yield { tone, kind: "Service", name, text };
}

function* problemsIn({ status, routes, services, certificates, apps }) {
  if (status.state !== "serving") yield { tone: "warn", kind: "Gateway", text: status.state };
  if (status.last_reload?.ok === false) {
    yield { tone: "bad", kind: "Reload", text: `refused at ${clock(status.last_reload.time)} UTC` };
  }
  for (const route of routes) yield* routeProblems(route);
  for (const service of services) yield* serviceProblems(service);
  for (const certificate of certificates) {
    const tone = certificateTone(certificate, nowOf(status));
    const name = certificate.names[0] ?? certificate.listener;
    if (tone !== "good") yield { tone, kind: "Certificate", name, text: expiry(certificate, nowOf(status)) };
  }
  for (const { name, state } of apps) {
    const text = state === "stale" ? "refused; an earlier version serves" : state;
    if (state !== "serving") yield { tone: toneOf(state), kind: "App", name, text };
  }
}

function problemLine({ tone, kind, name, text }) {
  return html("li", {}, badge(tone, kind), html("div", {},
    name && html("a", { href: `#${encodeURIComponent(name)}` }, name), name && ": ", text));
}

function attentionCard(data) {
  const problems = worstFirst([...problemsIn(data)], ({ tone }) => SEVERITY[tone]);
  const { overrides } = data.status;
  const inForce = overrides.length > 0 &&
    span("detail remark", `${counted(overrides.length, "override")} in force`);
  if (!problems.length) return html("div", { class: "verdict good" }, heading("All is well", inForce));
  const [shown, more] = bounded(problems, { noun: "problem", rows: 9 });
  return html("div", { class: `verdict ${problems[0].tone}` },
    heading(counted(problems.length, "problem"), inForce), html("ul", {}, shown.map(problemLine)), more);
}
