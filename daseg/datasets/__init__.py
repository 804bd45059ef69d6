"""Data sets list records; `loading` alone opens them."""
