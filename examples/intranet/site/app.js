// Draws the page that the address names, or the login form if the server wants one.
const app = document.getElementById('app');

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawLogin() {
  document.title = 'Log in';
  const message = element('p', { role: 'alert' });
  const form = element('form', {},
    element('h1', {}, 'Log in to the handbook'),
    element('label', {}, 'User ', element('input', { name: 'user' })),
    element('label', {}, 'Password ', element('input', { name: 'password', type: 'password' })),
    element('button', {}, 'Log in'),
    message);
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    const answer = await fetch('/api/session', { method: 'POST', body: JSON.stringify(Object.fromEntries(new FormData(form))) });
    if (!answer.ok) {
      message.textContent = 'That is not the right user and password.';
      return;
    }
    if (location.pathname === '/login') history.replaceState(null, '', '/');
    draw();
  });
  app.replaceChildren(form);
}

async function draw() {
  if (location.pathname === '/logout') history.replaceState(null, '', '/login');
  if (location.pathname === '/login') return drawLogin();
  const answer = await fetch('/api/pages' + location.pathname);
  if (answer.status === 401) return drawLogin();
  const page = answer.ok ? await answer.json() : { title: 'Not found', text: '', links: {} };
  const links = Object.entries(page.links).map(([href, text]) => element('li', {}, element('a', { href }, text)));
  document.title = page.title;
  app.replaceChildren(
    element('nav', {}, element('a', { href: '/' }, 'Handbook'), ' ', element('a', { href: '/logout', className: 'logout' }, 'Log out')),
    element('main', {}, element('h1', {}, page.title), element('p', {}, page.text), element('ul', {}, ...links)));
}

draw();
