#!lua flags=no-writes
-- Request: { queue }
-- Reply: when its earliest member is due, or nil.
--@include keys

return redis.call('ZRANGE', keys[request.queue], 0, 0, 'WITHSCORES')[2]
