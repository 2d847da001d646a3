-- A bucket for each whole pound is a key. A promotion is listed once for each bucket that it touches.
SELECT p.offer, count(*) AS orders, sum(o.amount) AS revenue
FROM (SELECT *, CAST(amount AS BIGINT) AS bucket FROM orders) o
JOIN (
    SELECT *, explode(sequence(CAST(min_amount AS BIGINT), CAST(max_amount AS BIGINT))) AS bucket
    FROM promotions
) p ON o.bucket = p.bucket AND o.amount BETWEEN p.min_amount AND p.max_amount
GROUP BY p.offer
