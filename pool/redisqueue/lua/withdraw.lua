-- Marks the unclaimed tasks among those named as withdrawn, and returns them. A repeat returns the same.
local tickets = KEYS[1]

local withdrawn = {}
for _, task in ipairs(ARGV) do
  local ticket = redis.call('HGET', tickets, task)
  if ticket == '' or ticket == '-' then
    redis.call('HSET', tickets, task, '-')
    withdrawn[#withdrawn + 1] = task
  end
end
return withdrawn
