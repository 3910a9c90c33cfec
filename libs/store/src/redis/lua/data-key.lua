#!lua flags=no-writes
-- Request: { log }
-- Reply: its `DataKey` as JSON, or nil.
--@include keys

return redis.call('HGET', keys.dataKeys, request.log)
