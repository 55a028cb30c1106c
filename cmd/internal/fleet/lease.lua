-- Takes or renews a lease, or with a ttl of 0 gives it up.
-- Returns 0, or the milliseconds left to another holder (-1 for no expiry).
local lease, token, ttl = KEYS[1], ARGV[1], tonumber(ARGV[2])

local holder = redis.call('GET', lease)
if holder and holder ~= token then
  local left = redis.call('PTTL', lease)
  return left == 0 and 1 or left
elseif ttl == 0 then
  redis.call('DEL', lease)
else
  redis.call('SET', lease, token, 'PX', ttl)
end
return 0
