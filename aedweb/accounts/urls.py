from django.contrib.auth.views import LogoutView
from django.urls import path

from aedweb.accounts import views

app_name = "accounts"
urlpatterns = [
    path("accounts/", views.list_accounts, name="list"),
    path("accounts/login/", views.Login.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", views.ChangePassword.as_view(), name="password"),
    path("accounts/<int:pk>/role/", views.change_role, name="role"),
    path("accounts/<int:pk>/password/", views.reset_password, name="reset_password"),
    path("accounts/<int:pk>/remove/", views.remove, name="remove"),
    path("setup/<str:token>/", views.setup, name="setup"),
]
