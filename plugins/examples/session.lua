-- A filter in Lua. It asks a service whose session a cookie is, and tells the backend in x-user.
-- Since the script sets that header, no client can.
--
--   [plugins.session]
--   file = "lua"
--   config = { script = "session.lua", values = { service = "sessions" } }

local service = assert(gatehouse.values.service, "values.service is missing")
local refused = gatehouse.counter("refused")

function on_request(request)
    local answer = gatehouse.fetch {
        service = service,
        target = "/whoami",
        headers = { ["x-session"] = request:key("cookie:session") },
        timeout = 1000,
    }
    if answer.ok then
        request:set_header("x-user", answer.body)
    elseif answer.status == 401 then
        refused:add()
        request:refuse_as_unauthenticated()
    else
        error("no verdict on the session: " .. (answer.error or answer.status))
    end
end

function on_response(response)
    response:set_header("cache-control", "private")
end
