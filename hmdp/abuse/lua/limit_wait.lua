return wait_ms(KEYS[1], ARGV[1], ARGV[2])
