function on_request(request)
  request:set_header("x-agent", request:header("user-agent") or "none")
end
