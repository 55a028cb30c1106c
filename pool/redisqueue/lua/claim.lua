-- Uses a task's ticket and tells the harness. The token lets a claim whose reply was lost be repeated.
local tickets, answers = KEYS[1], KEYS[2]
local task, token, worker, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local ticket = redis.call('HGET', tickets, task)
if ticket ~= '' then
  return ticket == token and 1 or 0
end
redis.call('XADD', answers, '*', 'task', task, 'claimed', worker)
redis.call('PEXPIRE', answers, ttl)
redis.call('HSET', tickets, task, token)
return 1
