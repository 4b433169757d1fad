-- Runs the script that takes SCRIPT's place. Returns {the commands that it gave, its own answer}.
local given, real = {}, redis
local function recording(run)
  return function(...)
    given[#given + 1] = table.concat({...}, ' ')
    return run(...)
  end
end
local redis = {call = recording(real.call), pcall = recording(real.pcall)}
local answer = (function()
SCRIPT
end)()
return {given, answer}
