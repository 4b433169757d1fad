#!/bin/sh
# Starts `redis` or `sentinel` in the working directory. A pod's address changes when it restarts,
# so both announce its host name.
set -eu
: "${BIND:=* -::*}" "${REDIS_PORT:=6379}" "${SENTINEL_PORT:=26379}" "${DOWN_AFTER_MS:=5000}"
pods=${POD_NAME%-*} # also the name of the headless Service
me=$POD_NAME.$pods
umask 077

# A former master must come back as a replica, so ask who the master is now.
master_by_sentinels() {
    for number in 0 1 2; do
        [ "$pods-$number" = "$POD_NAME" ] && continue
        timeout 2 redis-cli -h "$pods-$number.$pods" -p "$SENTINEL_PORT" \
            sentinel get-master-addr-by-name hmdp 2> /dev/null | grep -x "$pods-[0-9]*\.$pods" && return
    done
    return 1
}
last_known_master() {
    grep -s '^sentinel monitor hmdp ' sentinel.conf | cut -d ' ' -f 4 | grep .
}

if [ "$1" = redis ]; then
    master=$(master_by_sentinels || last_known_master || echo "$pods-0.$pods")
    cat > redis.conf << END
bind $BIND
port $REDIS_PORT
requirepass "$REDISCLI_AUTH"
masterauth "$REDISCLI_AUTH"
replica-announce-ip $me
repl-diskless-sync-delay 0
appendonly yes
maxmemory 1gb
maxmemory-policy noeviction
END
    [ "$master" = "$me" ] || echo "replicaof $master $REDIS_PORT" >> redis.conf
    exec redis-server ./redis.conf
fi

# Its own knowledge comes first, since that goes with the epoch that it has kept.
master=$(last_known_master || master_by_sentinels || echo "$pods-0.$pods")
# Sentinel exits on a name that does not resolve yet.
until getent hosts "$master" > /dev/null; do sleep 1; done
# It keeps its id and what it has learnt. With a new id, the others would count it twice.
learnt=$(grep -sE '^sentinel (myid|[a-z]+-epoch) ' sentinel.conf || true)
cat > sentinel.new << END
bind $BIND
port $SENTINEL_PORT
requirepass "$REDISCLI_AUTH"
sentinel resolve-hostnames yes
sentinel announce-hostnames yes
sentinel announce-ip $me
sentinel monitor hmdp $master $REDIS_PORT 2
sentinel auth-pass hmdp "$REDISCLI_AUTH"
sentinel down-after-milliseconds hmdp $DOWN_AFTER_MS
sentinel failover-timeout hmdp $((3 * DOWN_AFTER_MS))
$learnt
END
mv sentinel.new sentinel.conf
exec redis-server ./sentinel.conf --sentinel
