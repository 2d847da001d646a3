-- The same rows as the wide broadcast, by shuffling both sides.
SELECT /*+ MERGE(p) */ o.order_id, o.amount, p.*
FROM orders o
JOIN products p ON o.sku = p.sku
