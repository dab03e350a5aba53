stage: production
scheme: https
hosts: {docs: docs.example.org, blog: blog.example.org, shop: shop.example.org}
private: []
delay: 1s
