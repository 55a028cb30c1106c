-- Deletes the named asynq tasks that are still pending. A worker disposes of the rest.
local pending, prefix = KEYS[1], ARGV[1]

for i = 2, #ARGV do
  if redis.call('HGET', prefix .. ARGV[i], 'state') == 'pending' then
    redis.call('LREM', pending, -1, ARGV[i])
    redis.call('DEL', prefix .. ARGV[i])
  end
end
return 0
