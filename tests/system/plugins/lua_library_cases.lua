-- Seeded calls of the library functions that the plugin replaces. The result has a line for each.
local state = 1
local function below(bound)
    state = (state * 1103515245 + 12345) % (1 << 31)
    return (state >> 8) % bound
end
local function pick(choices) return choices[below(#choices) + 1] end
local function joined(choices, most)
    local text = ""
    for _ = 1, below(most + 1) do text = text .. pick(choices) end
    return text
end

local LETTERS = { "a", "a", "b", "B", "1", " ", "(", ")", "-", "]", "\0", "ab", "\xe9" }
local ITEMS = {
    "a", "a", "b", "abab", ".", ".", "%a", "%d", "%s", "%S", "%u", "%(", "%-", "[ab]", "[^a]", "[a-c]", "[%d-]", "[]]",
    "[^]]", "[a-%%]", "*", "*", "+", "-", "?", "(", ")", "()", "(a*)", "(.-)", "(%w+)", "^", "$", "%1", "%2", "%0",
    "%b()", "%baa", "%f[%w]", "%f[%z]", "%f", "%b", "[", "%", "\0", " ",
}
local REPLACEMENTS = {
    "", "x", "%0%0", "<%1>", "%2", "%%", "%", "%z", 7, { a = "A", b = false, ab = {} },
    function(first, second) return second or first end, function() end,
}

local function shown(ok, ...)
    local text = tostring(ok)
    for index = 1, ok and select("#", ...) or 0 do
        local value = select(index, ...)
        text = text .. " " .. (type(value) == "table" and "table" or ("%q"):format(value))
    end
    return text
end

local function all_matches(...)
    local text = ""
    for first, second in string.gmatch(...) do text = text .. first .. "," .. tostring(second) .. ";" end
    return text
end

local function after(change, ...)
    local list = { 5, 3, 8, 1 }
    local result = change(list, ...)
    local text = type(result) == "table" and "" or tostring(result)
    for index = -2, 9 do text = text .. " " .. tostring(list[index]) end
    return text
end

local function cases()
    local lines = {}
    local function try(what, ...) lines[#lines + 1] = ("%q"):format(what) .. " " .. shown(pcall(...)) end
    for _ = 1, 6000 do
        local text, pattern, start = joined(LETTERS, 8), joined(ITEMS, 5), below(14) - 5
        local what = text .. " ~ " .. pattern
        try(what, string.find, text, pattern, start, below(8) == 0)
        try(what, string.match, text, pattern)
        try(what, string.gsub, text, pattern, pick(REPLACEMENTS), below(2) == 0 and below(3) or nil)
        try(what, all_matches, text, pattern, start)
    end
    -- Long enough for failures to be remembered.
    for _ = 1, 300 do
        local text = joined({ "a", "a", "a", " ", " ", "b" }, 150) .. pick({ "", "c" })
        local pattern = joined({ "(.-)", "(a*)", "%s*", "[ab]+", ".?", "a-", "b", " " }, 3) .. pick({ "c", "$", "bb" })
        try(pattern, string.find, text, "a?.*" .. pattern)
        try(pattern, string.gsub, text, pattern, "<%0>")
    end
    for _ = 1, 500 do
        local first, last, to = below(8) - 1, below(8) - 1, below(8) - 1
        try("rep", string.rep, joined(LETTERS, 2), first, joined(LETTERS, 1))
        try("move", after, table.move, first, last, to)
        try("insert", after, table.insert, first, 0)
        try("append", after, table.insert, first)
        try("remove", after, table.remove, below(2) == 0 and first or nil)
        try("concat", after, table.concat, joined(LETTERS, 1), first, last)
        try("sort", after, table.sort, below(2) == 0 and math.ult or nil)
    end
    -- Long enough to be formatted in steps.
    for _ = 1, 40 do
        local text = joined({ "\1", "1", "\0", '"', "a" }, 9):rep(20000)
        local format = joined({ "%q", "%s", "%%", "%5.2s", "x", "%-3d", "%" }, 4)
        local ok, result = pcall(string.format, format, text, pick({ 7, text }), 1.5)
        local sum = 0
        for at = 1, ok and #result or 0, 7 do sum = (sum * 31 + result:byte(at)) % 1000003 end
        try(format, tostring, ok and #result .. " " .. sum)
    end
    return table.concat(lines, "\n")
end

if not gatehouse then io.write(cases()) end
function on_request(request) request:respond(200, cases()) end
