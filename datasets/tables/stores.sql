SELECT
    id::INTEGER AS store_id,
    CASE WHEN id = 1 THEN 'Web shop'
         ELSE city(id) || ' ' || ['Central', 'North', 'South', 'East', 'West', 'Station', 'Riverside',
                                  'Retail Park', 'Old Town', 'Airport'][1 + (id - 1) // 20]
    END AS store_name,
    CASE WHEN id > 1 THEN city(id) END AS city,
    CASE WHEN id = 1 THEN 'Online' ELSE region(id) END AS region,
    CASE WHEN id = 1 THEN 'Web'
         ELSE pick(['High street', 'High street', 'Superstore', 'Outlet'], id, 80)
    END AS format,
    DATE '1998-01-01' + below(9500, id, 81) AS opened_on
FROM ids()
