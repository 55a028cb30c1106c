-- Takes or renews a lease, or with a life of 0 gives it up.
-- Returns 0, or the milliseconds left to another holder.
local lease, token, life = KEYS[1], ARGV[1], tonumber(ARGV[2])

local holder = redis.call('GET', lease)
if holder and holder ~= token then
  return math.max(redis.call('PTTL', lease), 1)
elseif life == 0 then
  redis.call('DEL', lease)
else
  redis.call('SET', lease, token, 'PX', life)
end
return 0
