-- For wrk: each request is for a new phone, from an address of its own. Arguments: the first number.
local number

function init(args) number = tonumber(args[1]) end

function request()
  number = number + 1
  local phone = string.format("138%08d", number)
  local headers = {
    ["X-Forwarded-For"] = string.format("11.%d.%d.%d", number / 65536, number / 256 % 256, number % 256),
    ["Content-Type"] = "application/json",
  }
  if wrk.path == "/user/code" then return wrk.format("POST", wrk.path .. "?phone=" .. phone, headers, "") end
  return wrk.format("POST", wrk.path, headers, '{"phone": "' .. phone .. '", "code": "123456"}')
end

-- A refusal has the status 200 too, so it is reported as an error here.
function response(status, _, body)
  if not string.find(body, '"success":true', 1, true) then io.write("refused: ", body, "\n") end
end
