"""What keeps work moving: leases, wake-ups and the outbox."""
