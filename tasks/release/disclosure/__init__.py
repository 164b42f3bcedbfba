"""What may leave the project. Releases, exports, reports and webhooks are written from these lists."""
