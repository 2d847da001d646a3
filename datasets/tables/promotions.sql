-- Ranges overlap, and both ends count.
SELECT
    id::INTEGER AS promo_id,
    pick(['Free delivery', 'Double points', 'Prize draw', 'Free gift', 'Money-off voucher'],
         id, 90) AS offer,
    low::DECIMAL(9, 2) AS min_amount,
    (low + below(4, id, 92) + 0.99)::DECIMAL(9, 2) AS max_amount,
    starts_on,
    starts_on + 2 + below(12, id, 94) AS ends_on
FROM (
    SELECT id, 5 + below(435, id, 91) AS low, DATE '2025-10-01' + below(90, id, 93) AS starts_on
    FROM ids()
)
