# The demo shop's tools. Reads are open to all; each write needs a scope.
store: memory://    # this shop's data is temporary, so its ledger is too; the default is durable
defaults: {timeout: 5}

targets:
  shop:
    protocol: rest
    endpoint: ${SHOP_URL}
    auth: {type: api_key, header: X-Key, value: "${SHOP_KEY}"}
    health: {path: /healthz, every: 30}
    tools:
      get_order:
        description: Look up one order's status, product, amount and parcels.
        request: GET /orders/{order_id}
        args: {order_id: string}
        output_schema:
          type: object
          required: [order_id, status, sku, amount_cents, parcels]
          properties:
            order_id: {type: string}
            user_id: {type: string}
            status: {type: string, enum: [paid, shipped, delivered, cancelled]}
            sku: {type: string}
            quantity: {type: integer}
            amount_cents: {type: integer}
            placed_on: {type: string}
            parcels:
              type: array
              items: {type: object, properties: {parcel_id: {type: string}}}

      list_orders:
        description: List a customer's orders, newest first.
        request: GET /users/{user_id}/orders
        args: {user_id: string}
        output_schema:
          type: object
          required: [orders]
          properties:
            orders:
              type: array
              items:
                type: object
                properties:
                  order_id: {type: string}
                  status: {type: string}
                  sku: {type: string}
                  amount_cents: {type: integer}

      get_user:
        description: Look up a customer's name and city.
        request: GET /users/{user_id}
        args: {user_id: string}
        output_schema:
          type: object
          required: [user_id, name, city]
          properties: {user_id: {type: string}, name: {type: string}, city: {type: string}}

      track_parcel:
        description: Look up a parcel's tracking number and arrival date.
        request: GET /parcels/{parcel_id}
        args: {parcel_id: string}
        output_schema:
          type: object
          required: [parcel_id, tracking_number, status, eta]
          properties:
            parcel_id: {type: string}
            order_id: {type: string}
            tracking_number: {type: string}
            status: {type: string}
            eta: {type: string}

      get_stock:
        description: Look up how many of a product are in stock.
        request: GET /stock/{sku}
        args: {sku: string}
        output_schema:
          type: object
          required: [sku, quantity]
          properties: {sku: {type: string}, name: {type: string}, quantity: {type: integer}}

      get_prices:
        description: List a product's daily prices, newest first; 2,000 days unless told fewer.
        request: GET /prices/{sku}
        args: {sku: string, "days?": {type: integer, minimum: 1, maximum: 2000}}
        output_schema:
          type: object
          required: [sku, prices]
          properties:
            sku: {type: string}
            prices:
              type: array
              items: {type: object, properties: {day: {type: string}, cents: {type: integer}}}

      list_refunds:
        description: List the refunds already made on an order.
        request: GET /orders/{order_id}/refunds
        args: {order_id: string}
        output_schema:
          type: object
          required: [refunds]
          properties:
            refunds:
              type: array
              items: &refund
                type: object
                required: [refund_id, order_id, cents]
                properties: {refund_id: {type: integer}, order_id: {type: string}, cents: {type: integer}}

      refund:
        description: Refund an amount in cents on an order. Cannot be undone.
        request: POST /refunds
        args: {order_id: string, cents: {type: integer, minimum: 1}}
        bind: {requested_by: "{{caller.id}}"}    # sent, but never shown to or set by the model
        scopes: [orders:refund]
        idempotency_header: Idempotency-Key      # the shop knows a repeat, so a lost answer can be asked for again
        verify:                                  # if doubt remains, this read settles it
          tool: list_refunds
          args: {order_id: "{{args.order_id}}"}
          test: contains(result.refunds[].idempotency_key, key)
        output_schema: *refund

      reserve_stock:
        description: Set aside some of a product's stock.
        request: POST /reservations
        args: {sku: string, quantity: {type: integer, minimum: 1}}
        scopes: [stock:reserve]
        idempotency_header: Idempotency-Key
        undo: {tool: release_stock, args: {reservation_id: "{{result.reservation_id}}"}}
        output_schema: &reservation
          type: object
          required: [reservation_id, sku, quantity, status]
          properties:
            reservation_id: {type: integer}
            sku: {type: string}
            quantity: {type: integer}
            status: {type: string, enum: [held, released]}

      release_stock:
        description: Put a reservation back into stock.
        request: DELETE /reservations/{reservation_id}
        args: {reservation_id: integer}
        scopes: [stock:reserve]
        output_schema: *reservation

      notify_purchasing:                         # takes no key, so a lost answer is outcome_unknown
        description: Send a message to the purchasing team.
        request: POST /notifications
        args: {text: {type: string, minLength: 1}}
        scopes: [purchasing:notify]
        output_schema:
          type: object
          required: [notification_id]
          properties: {notification_id: {type: integer}, text: {type: string}}
