-- Every sale with everything known about its product.
SELECT /*+ BROADCAST(p) */ o.order_id, o.amount, p.*
FROM orders o
JOIN products p ON o.sku = p.sku
