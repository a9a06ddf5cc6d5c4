function on_request(request)
    gatehouse.sleep(10000)
end
