-- Two product columns in place of all of them.
SELECT /*+ BROADCAST(p) */ o.order_id, o.amount, p.sku, p.brand
FROM orders o
JOIN products p ON o.sku = p.sku
