/** Makes the entry the map's newest, and drops the oldest if there are then more than `limit`. */
export function setNewest<Key, Value>(map: Map<Key, Value>, key: Key, value: Value, limit: number): void {
  map.delete(key);
  map.set(key, value);
  if (map.size <= limit) return;
  const [oldest = key] = map.keys();
  map.delete(oldest);
}
