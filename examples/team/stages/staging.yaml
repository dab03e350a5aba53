stage: staging
scheme: https
hosts: {docs: docs.staging.example.org, blog: blog.staging.example.org, shop: shop.staging.example.org}
private: [10.20.0.0/16]
delay: 0s
robots: ignore # staging forbids all crawlers, so that search engines stay away
