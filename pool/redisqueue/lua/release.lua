-- Forgets a batch, unless another harness has taken it.
if redis.call('HGET', KEYS[1], 'handle') == ARGV[1] then
  redis.call('DEL', KEYS[1])
end
return 0
