SELECT
    id AS order_id,
    ordered_on(id) AS order_date,
    -- The web shop takes 30% of all orders.
    CASE WHEN store_draw < 30 THEN 1 ELSE store END AS store_id,
    -- 60% are rung up to the walk-in account, and 5% are web guests with no account at all.
    CASE WHEN store_draw < 5 THEN NULL WHEN store_draw >= 40 THEN 1 ELSE customer END AS customer_id,
    sku(product) AS sku,
    quantity,
    (price(product) * quantity)::DECIMAL(9, 2) AS amount
FROM (
    SELECT
        id,
        below(100, id, 10) AS store_draw,
        2 + below(199, id, 11) AS store,
        2 + below(199999, id, 12) AS customer,
        ordered_product(id) AS product,
        ordered_quantity(id) AS quantity
    FROM ids()
)
