-- Every value is a function of its row number and the seed. The mixing is plain arithmetic, not
-- DuckDB's hash() or random(), so the rows are the same in every version and on every machine.
CREATE MACRO ids() AS TABLE SELECT id FROM range(getvariable('first'), getvariable('stop')) t(id);

CREATE MACRO stir(x) AS (xor(x, x >> 15) * 1597334677) & 4294967295;
CREATE MACRO noise(n, stream) AS
    stir(stir((n::BIGINT * 40503 + (stream + getvariable('seed')) * 2654435761) & 4294967295)) >> 8;

-- A whole number from 0 to below `size`, and one of `options`.
CREATE MACRO below(size, n, stream) AS (noise(n, stream) % size)::INTEGER;
CREATE MACRO pick(options, n, stream) AS options[1 + below(len(options), n, stream)];

CREATE MACRO sku(n) AS 'SKU-' || (1000000 + n)::VARCHAR;
-- 2.99 to 146.99, with more cheap products than dear ones.
CREATE MACRO price(n) AS (2.99 + below(13, n, 1) * below(13, n, 2))::DECIMAL(9, 2);

-- Shared by orders and returns, so that a return agrees with its order.
CREATE MACRO ordered_product(n) AS 1 + below(500000, n, 3);
CREATE MACRO ordered_quantity(n) AS pick([1, 1, 1, 1, 1, 2, 2, 3], n, 4);
CREATE MACRO ordered_on(n) AS DATE '2025-10-01' + ((n - 1) * 92 // getvariable('orders'))::INTEGER;

-- Twenty cities, four to a region.
CREATE MACRO city(n) AS [
    'Glasgow', 'Edinburgh', 'Aberdeen', 'Dundee', 'Leeds', 'Manchester', 'Newcastle', 'Liverpool',
    'Birmingham', 'Nottingham', 'Leicester', 'Coventry', 'Bristol', 'Cardiff', 'Exeter', 'Swansea',
    'London', 'Brighton', 'Oxford', 'Reading'][1 + n % 20];
CREATE MACRO region(n) AS ['Scotland', 'North', 'Midlands', 'West', 'South'][1 + n % 20 // 4];
