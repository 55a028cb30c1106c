Here is a controller that balances the pole:

```js
function control({ theta, omega }) {
  return 40 * theta + 6 * omega;
}
```
