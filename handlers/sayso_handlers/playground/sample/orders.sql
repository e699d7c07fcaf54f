-- Money is in cents.
CREATE TABLE orders (
    number INTEGER PRIMARY KEY,
    customer TEXT NOT NULL,
    item TEXT NOT NULL,
    carrier TEXT NOT NULL,
    paid INTEGER NOT NULL,
    refunded INTEGER NOT NULL DEFAULT 0 CHECK (refunded <= paid)
);

CREATE TABLE refunds (
    idempotency_key TEXT PRIMARY KEY,
    order_number INTEGER NOT NULL REFERENCES orders,
    amount INTEGER NOT NULL,
    requester TEXT NOT NULL
);

INSERT INTO orders (number, customer, item, carrier, paid) VALUES
    (1041, 'Noor Haddad', 'Sencha, 250 g', 'Swift', 1850),
    (1042, 'Maya Chen', 'Glass teapot', 'Swift', 4800),
    (1043, 'Tom Becker', 'Cast-iron tea set', 'Overland', 24000),
    (1044, 'Ines Duarte', 'Oolong sampler', 'Pigeon Post', 3200),
    (1045, 'Kofi Mensah', 'Matcha whisk', 'Overland', 1400);
