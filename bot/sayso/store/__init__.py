"""The stored records, and the transactions that change them."""
