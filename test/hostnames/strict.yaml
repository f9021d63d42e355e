domains: { unclaimed: Deny }
