#!/bin/sh
# Starts `redis` or `sentinel` in the working directory. A pod's address changes when it restarts,
# so both announce its host name.
set -eu
: "${BIND:=* -::*}" "${REDIS_PORT:=6379}" "${SENTINEL_PORT:=26379}" "${DOWN_AFTER_MS:=5000}"
pods=${POD_NAME%-*} # also the name of the headless Service
me=$POD_NAME.$pods
umask 077

# Each view is a line with an epoch and a master. Every failover raises the epoch.
peers_views() {
    for number in 0 1 2; do
        [ "$pods-$number" = "$POD_NAME" ] && continue
        ask="timeout 2 redis-cli -h $pods-$number.$pods -p $SENTINEL_PORT sentinel"
        epoch=$($ask master hmdp 2> /dev/null | sed -n '/^config-epoch$/{n;p;}')
        named=$($ask get-master-addr-by-name hmdp 2> /dev/null | head -n 1)
        [ -z "$epoch" ] || [ -z "$named" ] || echo "$epoch $named"
    done
}
own_view() {
    [ ! -f sentinel.conf ] || awk '$2 == "config-epoch" { epoch = $4 } $2 == "monitor" { named = $4 }
        END { print epoch + 0, named }' sentinel.conf
}
master_by() {
    printf '%s\n' "$1" "$(own_view)" "-1 $pods-0.$pods" | grep . | sort -rn | head -n 1 | cut -d ' ' -f 2
}

if [ "$1" = redis ]; then
    # This pod may have missed a failover. Two pods cannot both have, so wait for a second view.
    # As a master with old data, it would erase the others'.
    until views=$(peers_views) && [ -n "$views" ]; do sleep 0.5; done
    master=$(master_by "$views")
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

master=$(master_by "$(peers_views)")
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
