-- Issues a ticket for each task of one numbered Send. A repeat issues none, and
-- nor does a Send that began before Redis lost its data: either could bring back
-- a ticket that has been used. The field '#' holds the number of the latest Send.
local batch, tickets = KEYS[1], KEYS[2]
local epoch, number, ttl = ARGV[1], tonumber(ARGV[2]), ARGV[3]

if redis.call('HGET', batch, 'epoch') ~= epoch or (tonumber(redis.call('HGET', tickets, '#')) or 0) >= number then
  return 0
end
redis.call('HSET', tickets, '#', number)
for i = 4, #ARGV do
  redis.call('HSET', tickets, ARGV[i], '')
end
redis.call('PEXPIRE', tickets, ttl)
return 1
