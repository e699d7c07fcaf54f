import { shippingCost } from "./shipping.js";

export function addItem(cart, item) {
  // TODO: refuse an item that is out of stock
  return [...cart, item];
}

export function total(cart, country) {
  // TODO: apply discount codes
  const goods = cart.reduce((sum, item) => sum + item.cents, 0);
  return goods + shippingCost(goods, country);
}
