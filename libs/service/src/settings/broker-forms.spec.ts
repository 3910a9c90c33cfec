import { namespaceUrls, trustedUsers } from './broker-forms.js';

it("reads namespaces' URLs, with a cluster's several and a comma or = in a password", () => {
  const text = 'bank=amqp://u:a,b=c@one/bank, shop = amqps://u:p@one/shop,bank=amqp://u:p@two/bank';
  expect([...namespaceUrls.parse(text)!]).toEqual([
    ['bank', ['amqp://u:a,b=c@one/bank', 'amqp://u:p@two/bank']],
    ['shop', ['amqps://u:p@one/shop']],
  ]);
});

it.each([
  'amqp://one/bank',
  'Bank=amqp://one/bank',
  'bank=',
  'bank=http://one',
  'a=amqp://one/a,amqp://one/b',
])('refuses %s', (text) => expect(namespaceUrls.parse(text)).toBeUndefined());

it("trusts no agent's own user", () => {
  expect(trustedUsers.parse('relay, host ,')).toEqual(['relay', 'host']);
  expect(trustedUsers.parse('relay,muster.bank.agent.teller')).toBeUndefined();
});
